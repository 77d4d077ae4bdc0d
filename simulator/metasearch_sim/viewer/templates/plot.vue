<template>
  <div :style="{ height: figure.layout.height + 'px', minWidth: 0 }"></div>
</template>

<script>
module.exports = {
  mounted() {
    this.draw();
  },
  watch: {
    figure() {
      this.draw();
    },
  },
  methods: {
    async draw() {
      await import("/plotly/plotly.min.js");
      const { data, layout } = JSON.parse(JSON.stringify(this.figure)); // Plotly writes to what it is given
      Plotly.react(this.$el, data, layout, { displayModeBar: false, responsive: true });
    },
  },
};
</script>

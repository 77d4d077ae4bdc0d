<template>
  <div>
    <p class="status">
      <b role="status">{{ status }}</b>
      <span v-for="line in settings" :key="line">{{ line }}</span>
    </p>
    <div class="figures">
      <figure v-for="panel in panels" :key="panel.name" :id="panel.name">
        <div class="controls">
          <h2>{{ panel.title }}</h2>
          <label v-for="(menu, name) in panel.menus" :key="name">
            {{ name }}
            <select :name="name" :value="menu.chosen"
                    @change="choose({ panel: panel.name, menu: name, value: $event.target.value })">
              <option v-for="[value, words] in menu.values" :key="value" :value="value">{{ words }}</option>
            </select>
          </label>
        </div>
        <div class="figure"></div>
      </figure>
    </div>
  </div>
</template>

<script>
module.exports = {
  mounted() {
    this.draw();
    this.$watch(() => [this.panels, this.$vuetify.theme.dark], () => this.$nextTick(this.draw));
  },
  methods: {
    draw() {
      for (const { name, title, figure } of this.panels) {
        const element = this.$el.querySelector(`#${CSS.escape(name)} .figure`);
        element.view ??= new FigureView(element, title);
        element.view.show(JSON.parse(JSON.stringify(figure)), this.$vuetify.theme.dark);
      }
    },
  },
};
</script>

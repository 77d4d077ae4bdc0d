<template>
  <div class="frame" role="main">
    <div class="top">
      <h1>{{ title }}</h1>
      <jupyter-widget :widget="children[0]"></jupyter-widget>
    </div>
    <p v-if="description" class="description">{{ description }}</p>
    <div class="controls">
      <label v-if="arms.length > 1">
        arm
        <select name="watched" :value="arm" @change="choose_arm($event.target.value)">
          <option v-for="name in arms" :key="name" :value="name">{{ name }}</option>
        </select>
      </label>
      <label>steps per drawing <input type="number" name="interval" min="1" value="1" @input="interval" /></label>
      <label v-for="(words, name) in { alpha: 'personalisation', drift: 'change of interests' }" :key="name">
        {{ words }} ({{ name }})
        <input type="number" min="0" max="1" step="any" placeholder="varies" :name="name"
               v-model="shown[name]" @input="set_control({ [name]: shown[name] === '' ? null : Number(shown[name]) })" />
      </label>
      <label>
        merge
        <select name="merge" v-model="shown.merge" @change="set_control({ merge: shown.merge })">
          <option v-for="merge in merges" :key="merge">{{ merge }}</option>
        </select>
      </label>
      <label role="status">{{ problem || "Reset applies alpha, drift and merge." }}</label>
    </div>
    <jupyter-widget :widget="children[1]"></jupyter-widget>
    <jupyter-widget :widget="children[2]"></jupyter-widget>
  </div>
</template>

<script>
module.exports = {
  data() {
    return { shown: {} };
  },
  created() {
    const refill = () => (this.shown = { ...this.controls });
    this.$watch(() => JSON.stringify([this.arm, this.controls]), refill, { immediate: true });
    document.documentElement.lang = "en";
    document.querySelector("meta[name=viewport]").content = "width=device-width, initial-scale=1"; // allows zooming
  },
  methods: {
    interval({ target }) {
      this.set_interval(Math.max(1, Math.floor(target.value)));
    },
  },
};
</script>

// Each <figure> holds its variants as JSON, in the order of its menus' combinations.
const PRINTED = 670; // pixels between the margins of A4

addEventListener("beforeprint", () => document.querySelector("#arms details")?.setAttribute("open", ""));

for (const panel of document.querySelectorAll("figure")) {
  const menus = [...panel.querySelectorAll("select")];
  const variants = JSON.parse(panel.querySelector("script").textContent);
  const view = new FigureView(panel.querySelector(".figure"), panel.querySelector("h2").textContent);

  const show = () => view.show(variants[menus.reduce((place, menu) => place * menu.length + menu.selectedIndex, 0)]);
  show();
  for (const menu of menus) menu.addEventListener("change", show);

  const print = (printing) => () => {
    view.printing = printing;
    view.draw(printing ? PRINTED : undefined);
  };
  addEventListener("beforeprint", print(true));
  addEventListener("afterprint", print(false));

  panel.querySelector("button").addEventListener("click", () => {
    const filename = [panel.id, ...menus.map((menu) => menu.value)].join("-");
    const choices = menus.map(({ name, selectedOptions: [{ text }] }) => (name === "point" ? text : `${name}: ${text}`));
    view.save(filename, choices);
  });
}

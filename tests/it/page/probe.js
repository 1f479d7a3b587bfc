// Runs at the end of a page, and leaves what a reader would see in its title, as JSON.
addEventListener("load", () => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const texts = (selector, root) => all(selector, root).map((it) => it.textContent);
  const hover = (spot) => {
    spot.scrollIntoView({ block: "center" });
    const { x, y, width, height } = spot.getBoundingClientRect();
    const hit = document.elementFromPoint(x + width / 2, y + height / 2);
    // Pointers are at whole pixels, and a spot may be hardly wider than one.
    const target = [hit.previousElementSibling, hit.nextElementSibling].includes(spot) ? spot : hit;
    target.dispatchEvent(new PointerEvent("pointerover", { bubbles: true }));
    return document.getElementById("tip").hidden ? null : texts("#tip b");
  };
  const press = (figure) => {
    document.body.dispatchEvent(new PointerEvent("pointerover", { bubbles: true }));
    for (const key of ["ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"]) {
      figure.querySelector(".plot")?.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }
    return texts("#tip b");
  };
  const chart = (figure) => ({
    hovers: all(".spot", figure).map(hover),
    secondByKeys: press(figure),
    legend: texts(".legend li", figure),
    bands: all(".band rect", figure).map((it) => [it.x, it.width].map((n) => n.baseVal.valueInSpecifiedUnits)),
  });
  const section = (it) => ({
    rows: all("tr", it).map((row) => texts("th, td", row)),
    charts: Object.fromEntries(all("figure", it).map((figure) => [texts("h3", figure)[0], chart(figure)])),
  });
  const node = (it) => ({
    texts: texts("text", it),
    left: it.getBoundingClientRect().left,
    leadsTo: it.closest("a") && texts(`${it.closest("a").getAttribute("href")} h2`)[0],
  });
  const seen = {
    first: document.body.innerText.split("\n")[0],
    name: texts("h1")[0],
    sections: Object.fromEntries(all("section").map((it) => [texts("h2", it)[0], section(it)])),
    lanes: texts(".lanes b"),
    story: texts(".track"),
    commands: texts(".command code"),
    scenario: texts("pre")[0],
    scripts: document.scripts.length,
    links: all("[src], [href]:not([href^='#']), [onerror]").map((it) => it.outerHTML),
    nodes: Object.fromEntries(all(".node").map((it) => [texts(".name", it)[0], node(it)])),
    requests: performance.getEntriesByType("resource").length,
    overflows: document.documentElement.scrollWidth > innerWidth,
  };
  const bytes = new TextEncoder().encode(JSON.stringify(seen));
  document.title = bytes.join(",");
});

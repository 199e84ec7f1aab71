// Uses the report and its first flame graph as a person would, and leaves what they would see in the element "seen".
{
  const seen = {};
  const text = id => document.getElementById(id).textContent;
  const graph = document.querySelector("canvas");
  const place = (across, row) => ({x: graph.clientWidth * across, y: 18 * row + 2});
  const mouse = (type, across, row) => {
    const corner = graph.getBoundingClientRect();
    const {x, y} = place(across, row);
    graph.dispatchEvent(new MouseEvent(type, {clientX: corner.left + x, clientY: corner.top + y}));
    return text("status");
  };
  const press = (...keys) => {
    for (const key of keys) document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    return text("status");
  };
  const type = value => {
    Object.assign(document.getElementById("search"), {value}).dispatchEvent(new Event("input"));
    return text("matched");
  };
  const pixel = (across, row) => {
    const {x, y} = place(across, row);
    return graph.getContext("2d").getImageData(x, y, 1, 1).data.join();
  };

  seen.hover = mouse("mousemove", 0.5, 2);
  seen.hostile = mouse("mousemove", 0.15, 2);
  seen.pattern = type("cart|vfs_");
  seen.highlight = pixel(0.5, 2);
  seen.nested = type("com.acme");
  seen.noPattern = type("[unfinished");
  press("Escape");
  seen.cleared = text("matched");
  mouse("click", 0.9, 2);
  seen.zoomed = mouse("mousemove", 0.05, 4);
  seen.keys = press("Escape", "ArrowDown", "ArrowDown", "ArrowRight");
  document.getElementById("own").click();
  seen.ownCode = mouse("mousemove", 0.9, 2);
  seen.ownColor = pixel(0.5, 2);
  seen.sections = [...document.querySelectorAll("h2")].map(heading => heading.textContent).join();
  seen.finding = document.querySelector("article.critical .site").textContent;
  seen.drawn = [...document.querySelectorAll("canvas")].map(each => each.getContext("2d").getImageData(5, 5, 1, 1).data[3]).join();
  seen.overflows = String(document.documentElement.scrollWidth > innerWidth);
  seen.title = document.title;
  seen.injected = String(document.images.length);
  Object.assign(document.body.appendChild(document.createElement("pre")), {id: "seen", textContent: JSON.stringify(seen)});
}

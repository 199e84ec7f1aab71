// timeline shows all values of one moment, which a pointer or the keys choose.
function timeline(charts) {
  const outputs = [...charts.querySelectorAll("output")].map(output => ({output, values: JSON.parse(output.dataset.values)}));
  const steps = outputs[0].values.length;
  let chosen;

  function choose(step) {
    chosen = Math.min(Math.max(step, 0), steps - 1);
    for (const {output, values} of outputs) output.textContent = values[chosen];
    charts.style.setProperty("--at", 100 * (chosen + 0.5) / steps + "%");
    charts.ariaValueNow = chosen;
    charts.ariaValueText = outputs.map(({output}) => output.previousElementSibling.textContent + " " + output.textContent).join(", ");
  }

  function point(event) {
    const plot = charts.querySelector(".plot").getBoundingClientRect();
    if (event.clientX >= plot.left) choose(Math.floor((event.clientX - plot.left) / plot.width * steps));
  }

  charts.addEventListener("pointerdown", point);
  charts.addEventListener("pointermove", point);
  charts.addEventListener("keydown", event => {
    const step = {ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: steps}[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(step);
  });
  choose(steps);
}

document.querySelectorAll(".charts").forEach(timeline);

// follow goes on from a link's section to the evidence in it. The address changes first, so that Back returns to the finding.
function follow({hash, dataset: {mark, frame}}) {
  const marked = [...document.querySelectorAll(`[data-marks~="${mark}"]`)];
  document.querySelectorAll(".marked").forEach(element => element.classList.remove("marked"));
  for (const element of marked) {
    element.classList.add("marked");
    element.closest("details")?.setAttribute("open", "");
  }
  location.hash = hash;
  marked[0]?.scrollIntoView();
  if (frame) figures.find(({figure}) => figure.closest("section").id === hash.slice(1)).reveal(frame);
}

for (const link of document.querySelectorAll("a[data-mark], a[data-frame]")) {
  link.addEventListener("click", event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link);
  });
}

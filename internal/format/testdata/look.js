// What a person sees of a report, and where they would point.
const $ = selector => document.querySelector(selector);
const $$ = selector => [...document.querySelectorAll(selector)];
const box = selector => $(selector).getBoundingClientRect();
const words = selector => $$(selector).map(element => element.textContent).join("|");
const inSight = selector => box(selector).top >= box("nav").bottom && box(selector).bottom <= innerHeight + 1;

function spot(selector, across = 0.5) {
  $(selector).scrollIntoView({block: "center"});
  const {left, top, width, height} = $(selector).getClientRects()[0];
  return [left + width * across, top + height / 2];
}

function frame(across, row) {
  $("#view").scrollIntoView({block: "center"});
  const {left, top, width} = box("#view canvas");
  return [left + width * across, top + 18 * row + 9];
}

function pixel(across, row, down = 3) {
  const canvas = $("#view canvas");
  return canvas.getContext("2d").getImageData(canvas.width * across, 18 * row + down, 1, 1).data.slice(0, 3).join();
}

// contrast is WCAG's, of the text of an element on all that lies behind it. A row's bar is taken to fill it.
function contrast(element) {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const paint = color => Object.assign(pen, {fillStyle: color}).fillRect(0, 0, 1, 1);
  const luminance = () => {
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map(value => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const paintBehind = element => {
    if (element.parentElement) paintBehind(element.parentElement);
    const style = getComputedStyle(element);
    paint(style.backgroundColor);
    paint(style.backgroundImage.match(/rgba\(.*?\)/)?.[0] ?? "transparent");
  };
  paint(matchMedia("(prefers-color-scheme: dark)").matches ? "#121212" : "#fff");
  paintBehind(element);
  const behind = luminance();
  paint(getComputedStyle(element).color);
  return Math.max(luminance() / behind, behind / luminance());
}

// flaws lists the text that is too faint, and what runs off the page.
function flaws(width) {
  $$("details").forEach(details => details.open = true);
  return $$("header *, main *").filter(element => {
    const hasText = element.checkVisibility() && [...element.childNodes].some(node => node.data?.trim());
    return element.getBoundingClientRect().right > width || hasText && (contrast(element) < 4.5 || element.scrollWidth > element.clientWidth + 1);
  }).map(element => element.outerHTML.slice(0, 100)).join("\n");
}

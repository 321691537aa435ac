// The faults that show in a loaded page, with everything unfolded. Each is "kind: detail".
async () => {
  const root = document.documentElement;
  const article = document.querySelector(".bd-article, .bd-search-container");
  const all = (selector) => [...article.querySelectorAll(selector)];
  const faults = [];
  const report = (kind, items) => {
    for (const item of items) {
      faults.push(`${kind}: ${(item.src || item.textContent || `${item}`).trim().slice(0, 90)}`);
    }
  };
  const scrolls = (element) => element.scrollWidth > element.clientWidth + 1;
  all("details").forEach((details) => { details.open = true; });
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

  report("broken mathematics",
    all("mjx-merror, mjx-mtext[style*=red], .math:not(:has(mjx-container))"));

  // Only displays and tables may scroll, since a shadow at their edge says so, and only rightwards.
  function isCut(formula) {
    const symbols = [...formula.querySelectorAll("mjx-c")].map((c) => c.getBoundingClientRect());
    const left = Math.min(...symbols.map((box) => box.left));
    let right = Math.max(...symbols.map((box) => box.right));
    for (let frame = formula.parentElement; frame; frame = frame.parentElement) {
      if (frame !== root && getComputedStyle(frame).overflowX === "visible") continue;
      const edges = frame.getBoundingClientRect();
      if (frame.matches("mjx-container[display], .pst-scrollable-table-container")) {
        right -= frame.scrollWidth - frame.clientWidth;
      }
      if (left < edges.left - 2 || right > edges.right + 2) return true;
    }
    return false;
  }
  report("formula cut off", all("mjx-math").filter(isCut).map((math) => math.parentElement));
  report("formula is a Tab stop", all("mjx-container[tabindex='0']").filter((e) => !scrolls(e)));

  const prose = article.cloneNode(true);
  prose.querySelectorAll("pre, code, script, .math").forEach((element) => element.remove());
  report("stray $", prose.textContent.match(/.{0,40}\$.{0,40}/g) ?? []);
  report("unrendered table", prose.textContent.match(/\| ?:?[-–—]+:? ?\|.*/g) ?? []);
  report("table cells touch",
    all(".cell_output td").filter((cell) => parseFloat(getComputedStyle(cell).paddingLeft) < 3));

  // Without alt text Sphinx writes the file's name in its place.
  report("no alt text", all("img").filter((image) => /^\s*$|\.(png|svg|jpe?g)$/.test(image.alt)));

  // The theme lets the article's column scroll by itself, so look at that as well as the window.
  report("scrolls sideways", [root, article.parentElement].filter(scrolls)
    .map((element) => `${element.scrollWidth} pixels in ${element.clientWidth}`));
  if (root.clientWidth > 1000) {
    report("code too wide", all(".cell_input pre").filter(scrolls));
  }

  // Contrast as WCAG defines it, against the nearest opaque background.
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const luminance = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) =>
    sum + weight * ((channels(colour)[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
  const backdrop = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return (channels(colour)[3] ?? 1) === 1 ? colour : backdrop(element.parentElement);
  };
  const faint = (ink, element) =>
    Math.abs(Math.log(luminance(ink) / luminance(backdrop(element)))) < Math.log(4.5);
  for (const theme of ["light", "dark"]) {
    root.dataset.theme = theme;
    document.getAnimations().forEach((transition) => transition.finish());
    report(`illegible in the ${theme} theme`, [
      ...all("img").filter((image) => faint("rgb(34, 34, 34)", image)),  // the figures' black
      ...all(".moving text").filter((text) => faint(getComputedStyle(text).fill, text)),
      ...all("figcaption p, blockquote p, summary, td p, th p, .cell_output pre, .moving output")
        .filter((text) => faint(getComputedStyle(text).color, text)),
    ]);
  }
  return faults;
}

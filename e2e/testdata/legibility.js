// Lists whatever makes a page hard to read or to tap, a line for each.
(onPhone) => {
  const faults = [];
  const fault = (element, what) => faults.push(`${what}: <${element.localName} class="${element.getAttribute("class") ?? ""}"> ${element.textContent.slice(0, 40)}`);
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true }) && getComputedStyle(element).clipPath === "none";
  const lineage = (element) => (element ? [...lineage(element.parentElement), element] : []);

  // A canvas turns any colour, laid over any others, into what reaches the screen.
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminanceOver = (color, opacity = 1) => {
    Object.assign(canvas, { fillStyle: color, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const checkText = (element, style, smallest) => {
    let behind = luminanceOver("white"), opacity = 1;
    for (const layer of lineage(element).map((e) => getComputedStyle(e))) {
      behind = luminanceOver(layer.backgroundColor);
      opacity *= layer.opacity;
    }
    const ink = luminanceOver(style.color, opacity);
    const contrast = (Math.max(ink, behind) + 0.05) / (Math.min(ink, behind) + 0.05);
    if (contrast < 4.5) fault(element, `a contrast of ${contrast.toFixed(2)}`);
    if (parseFloat(style.fontSize) < smallest) fault(element, `text of ${style.fontSize}`);
  };

  const breaksAShortWord = (text) =>
    [...text.data.matchAll(/(?<!\S)[a-z]{2,10}(?!\S)/gi)].some((word) => {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      return new Set([...range.getClientRects()].filter((box) => box.width > 0).map((box) => box.top)).size > 1;
    });

  for (const details of document.querySelectorAll("details")) details.open = true;
  for (const element of [...document.body.querySelectorAll("*")].filter(isShown)) {
    const style = getComputedStyle(element);
    const isField = element.matches("input, textarea, select");
    const texts = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (texts.some(breaksAShortWord)) fault(element, "a short word is broken");
    if (isField || texts.length > 0) checkText(element, style, !onPhone ? 12 : isField ? 16 : 14);
    if (element.placeholder) checkText(element, getComputedStyle(element, "::placeholder"), 12);

    // A link in a sentence takes its size from the sentence, and a card's title answers for the whole card.
    if (onPhone && element.matches("a[href]:not(.markdown a), button, summary, input, textarea, select")) {
      const { width, height } = (element.matches(".card h3 a") ? element.closest(".card") : element).getBoundingClientRect();
      if (Math.min(width, height) < 43.9) fault(element, `a target of ${width} by ${height}`);
    }
    const clips = style.overflowX !== "visible" && !isField;
    if (clips && element.scrollWidth > element.clientWidth + 1) fault(element, "it scrolls sideways");
    if (element.getBoundingClientRect().right > document.documentElement.clientWidth + 1) fault(element, "it leaves the window");
  }
  if (document.documentElement.scrollWidth > document.documentElement.clientWidth) faults.push("the page scrolls sideways");
  return [...new Set(faults)].join("\n");
}

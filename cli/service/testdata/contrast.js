// Gives the visible texts of the page whose contrast is under 4.5:1, as WCAG 2 defines it, one on each line.
(() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  // luminance paints the colours over one another, and measures what is seen.
  function luminance(colours) {
    for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  }

  const backgrounds = (element) =>
    (element ? [...backgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : []);
  const hasText = (element) =>
    element.placeholder || [...element.childNodes].some((node) => node instanceof Text && node.data.trim());

  const texts = [...document.body.querySelectorAll("*")].filter(hasText).filter((element) => element.checkVisibility());
  return texts.flatMap((element) => {
    const { color } = getComputedStyle(element, element.placeholder ? "::placeholder" : null);
    const [a, b] = [luminance(backgrounds(element)) + 0.05, luminance([...backgrounds(element), color]) + 0.05];
    const contrast = Math.max(a / b, b / a);
    return contrast < 4.5 ? `${contrast.toFixed(2)} ${element.outerHTML.slice(0, 100)}` : [];
  }).join("\n");
})()

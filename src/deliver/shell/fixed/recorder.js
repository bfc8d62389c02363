// The host that the play gates put in a page before its own scripts. It records what the game says.
// The gates use the copy that is compiled into reckon, so changing this one changes no gate.

(() => {
  /** @type {object[]} */
  const heard = [];
  /** @type {((command: import("./host.js").Command) => void)[]} */
  const handlers = [];

  /** @type {import("./host.js").Host} */
  const host = {
    async config() {
      heard.push({ type: "config" });
      return { level: new URLSearchParams(location.search).get("level") ?? undefined };
    },
    lifecycle: (phase, level) => void heard.push({ type: phase, level }),
    emit: (event) => void heard.push(structuredClone(event)),
    listen: (handler) => void handlers.push(handler),
  };

  /**
   * The share of a picture that is not in its commonest colour.
   * @param {string} png In Base64.
   */
  async function inked(png) {
    const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]));
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(picture.width, picture.height).getContext("2d"));
    pen.drawImage(picture, 0, 0);
    const pixels = new Uint32Array(pen.getImageData(0, 0, picture.width, picture.height).data.buffer);
    /** @type {Map<number, number>} */
    const counts = new Map();
    pixels.forEach((pixel) => counts.set(pixel, (counts.get(pixel) ?? 0) + 1));
    return 1 - [...counts.values()].reduce((a, b) => Math.max(a, b)) / pixels.length;
  }

  const send = (/** @type {import("./host.js").Command} */ command) => handlers.forEach((handler) => handler(command));
  Object.defineProperty(window, "reckonHost", { value: host });
  Object.defineProperty(window, "reckonRecorder", { value: { heard, send, inked } });
})();

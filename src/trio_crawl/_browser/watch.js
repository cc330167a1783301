// Runs before a page's own scripts. It takes away what is blocked, and notes when the page was last busy.
(() => {
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
    delete window[name];
  }

  const LONGEST_TIMER = 2500; // ms; a longer one is a time-out or a refresh, not a step in loading
  const now = performance.now.bind(performance);
  const timers = new Map();
  let busy = 0;

  for (const kind of ["Timeout", "Interval"]) {
    const set = window[`set${kind}`].bind(window);
    const clear = window[`clear${kind}`].bind(window);
    window[`set${kind}`] = (handler, delay, ...rest) => {
      const id = set(handler, delay, ...rest);
      if (!(delay > LONGEST_TIMER)) timers.set(id, now() + (+delay || 0));
      return id;
    };
    window[`clear${kind}`] = (id) => {
      timers.delete(id);
      clear(id);
    };
  }
  new MutationObserver(() => (busy = now())).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["href", "id", "src"],
  });

  // The seconds since it last changed or had a timer to come, or null while it is loading.
  Object.defineProperty(window, "__trioCrawlQuiet", {
    value() {
      let last = busy;
      timers.forEach((due, id) => {
        last = Math.max(last, due);
        if (due < now()) {
          busy = Math.max(busy, due);
          timers.delete(id);
        }
      });
      return document.readyState === "complete" ? (now() - last) / 1000 : null;
    },
  });
})();

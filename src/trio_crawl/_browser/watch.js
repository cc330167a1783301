// Runs before a page's own scripts. It takes away what is blocked, and notes whether the page is busy.
(() => {
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
    delete window[name];
  }

  const LONGEST_TIMER = 2500; // ms; a longer one is a time-out or a refresh, not a step in loading
  const now = performance.now.bind(performance);
  const timers = new Map();
  let changed = false;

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
  new MutationObserver(() => (changed = true)).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["href", "id", "src"],
  });

  // Whether it has changed or had a timer to come since it was last asked. Null while it is loading.
  Object.defineProperty(window, "__trioCrawlBusy", {
    value() {
      const busy = changed || timers.size > 0;
      changed = false;
      timers.forEach((due, id) => due < now() && timers.delete(id));
      return document.readyState === "complete" ? busy : null;
    },
  });
})();

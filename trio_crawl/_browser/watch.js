// Runs before a page's own scripts. It takes away what is blocked, and notes whether the page is busy.
(() => {
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
    delete window[name];
  }

  // The sandbox would make this old idiom throw.
  const domain = Object.getOwnPropertyDescriptor(Document.prototype, "domain");
  Object.defineProperty(Document.prototype, "domain", { ...domain, set() {} });

  // The page must stay. Most navigations are refused as requests, but that is too late for one that would
  // stop the parser, and some make no request.
  let destination = null;
  Object.defineProperty(window, "__trioCrawlDestination", { value: () => destination });
  window.navigation?.addEventListener("navigate", (event) => {
    const { url, sameDocument } = event.destination;
    const isOnTheWeb = /^https?:/.test(url);
    if (window !== top || sameDocument || (isOnTheWeb && document.readyState !== "loading")) return;
    event.preventDefault();
    if (isOnTheWeb && !event.formData) destination = url;
  });
  const go = History.prototype.go;
  History.prototype.go = function (steps) {
    if (!(window.navigation?.currentEntry?.index + steps < 0)) go.call(this, steps);
  };
  History.prototype.back = function () {
    this.go(-1);
  };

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

  const endsSoon = (animation) =>
    animation.playState === "running" && animation.effect?.getComputedTiming().endTime <= LONGEST_TIMER;

  // Whether it has changed, or had a timer or an animation's end to come, since it was last asked.
  // Null while it is loading.
  Object.defineProperty(window, "__trioCrawlBusy", {
    value() {
      const busy = changed || timers.size > 0 || document.getAnimations().some(endsSoon);
      changed = false;
      timers.forEach((due, id) => due < now() && timers.delete(id));
      return document.readyState === "complete" ? busy : null;
    },
  });
})();

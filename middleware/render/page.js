// This runs in every document before its own scripts. The Go side calls the functions at the end.
(() => {
  const {setTimeout, requestAnimationFrame, requestIdleCallback, Promise, MutationObserver} = window;
  const now = performance.now.bind(performance);
  const sleep = ms => new Promise(done => setTimeout(done, ms));

  // These would fetch for many pages at once, outside of any tab. Sites do without them.
  delete Navigator.prototype.serviceWorker;
  delete window.SharedWorker;

  // Timers are awaited for so many milliseconds in all, after the load and after each step: many pages always have one.
  const patience = 2500;
  let allowance = patience;

  const timers = new Map(); // when each first runs, by its id
  for (const kind of ["Timeout", "Interval"]) {
    const set = window["set" + kind], clear = window["clear" + kind];
    window["set" + kind] = (handler, delay, ...rest) => {
      if (typeof handler !== "function") return set(handler, delay, ...rest);
      const id = set(function (...args) {
        timers.delete(id);
        return handler.apply(this, args);
      }, delay, ...rest);
      timers.set(id, now() + (Number(delay) || 0));
      return id;
    };
    window["clear" + kind] = id => {
      timers.delete(id);
      clear(id);
    };
  }

  const frame = () => new Promise(done => {
    setTimeout(done, 1000); // a page may never be drawn, or never be idle
    requestAnimationFrame(() => requestIdleCallback(done));
  });

  // A script that writes to the document after its load may leave it "loading" for ever.
  let loaded = false;
  addEventListener("load", () => loaded = true);

  const until = async (condition, limit) => {
    for (const end = now() + limit; !condition(); await sleep(5)) {
      if (now() >= end) return false;
    }
    return true;
  };

  const visible = selector => [...document.querySelectorAll(selector)].find(e => e.checkVisibility() && !e.disabled);
  const height = () => document.scrollingElement?.scrollHeight ?? 0;

  Object.defineProperty(window, Symbol.for("trawl"), {value: {
    // calm gives true when the page has loaded, has no timer that is soon due, and has not changed for a frame.
    async calm() {
      if (!await until(() => loaded || document.readyState === "complete", patience)) return false;
      let changed;
      const observer = new MutationObserver(() => changed = true);
      observer.observe(document, {childList: true, subtree: true});
      for (let busy = true; busy;) {
        const start = now();
        changed = false;
        await frame();
        const due = [...timers.values()].some(time => time - now() < allowance);
        if (due) await sleep(20);
        busy = (due || changed) && allowance > 0;
        if (busy) allowance -= Math.min(now() - start, 100); // a busy machine must not spend it
      }
      observer.disconnect();
      return true;
    },

    matches(selector, clickable, limit) {
      const found = () => clickable ? visible(selector) : document.querySelector(selector);
      return until(() => found() && (loaded || document.readyState !== "loading"), limit);
    },

    click(selector) {
      const element = visible(selector);
      if (!element) return false;
      allowance = patience;
      element.scrollIntoView({block: "center", behavior: "instant"});
      for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
        element.dispatchEvent(new PointerEvent(type, {bubbles: true, cancelable: true, composed: true, view: window}));
      }
      return true;
    },

    async scroll() {
      allowance = patience;
      scrollTo({top: height(), behavior: "instant"});
      await frame();
      return true;
    },

    height,

    // take returns no markup if that has more characters than limit.
    take(limit) {
      for (const meta of document.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
      for (const meta of document.querySelectorAll("meta[http-equiv=content-type i]")) {
        meta.content = document.contentType + "; charset=utf-8";
      }
      const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
      const markup = doctype + (document.documentElement?.outerHTML ?? "");
      const tooLarge = markup.length > limit;
      return {markup: tooLarge ? "" : markup.toWellFormed(), tooLarge, url: location.href, type: document.contentType};
    },

    leave() {
      try {
        sessionStorage.clear();
      } catch {} // a sandboxed page has none
      window.name = "";
      location.replace("about:blank");
    },
  }});
})();

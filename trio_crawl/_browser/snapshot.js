// The document as markup that means the same to a reader who runs no script. Null if it is too long.
(url, destination, longest) => {
  const root = document.documentElement;
  if (!root) return "";
  const add = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    (document.head ?? root).prepend(element);
  };

  const trees = [document];
  for (const tree of trees) {
    for (const element of tree.querySelectorAll("*")) if (element.shadowRoot) trees.push(element.shadowRoot);
    for (const fallback of tree.querySelectorAll("noscript")) fallback.remove();
    // A query is sent in the document's encoding, which is about to become UTF-8.
    for (const link of document.characterSet === "UTF-8" ? [] : tree.querySelectorAll("a[href], area[href]")) {
      if (/\?.*[^\0-\x7f]/.test(link.getAttribute("href")) && link.search) link.setAttribute("href", link.href);
    }
  }
  // history.pushState changes what relative links mean.
  const page = (address) => address.split("#")[0];
  if (page(location.href) !== url && !document.querySelector("base[href]")) add("base", { href: page(location.href) });
  if (destination) add("meta", { "http-equiv": "refresh", content: `0; url=${destination}` });

  let markup;
  if (document.contentType === "text/html") {
    const tags = root.cloneNode(false).outerHTML;
    const end = tags.lastIndexOf("</");
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    const content = root.getHTML?.({ shadowRoots: trees.slice(1) }) ?? root.innerHTML;
    markup = doctype + tags.slice(0, end) + content + tags.slice(end);
  } else {
    markup = new XMLSerializer().serializeToString(document);
  }
  return markup.length > longest ? null : markup.toWellFormed();
}

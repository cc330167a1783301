import { useEffect, useState } from "react";

export function useJson(url) {
  const [value, setValue] = useState(null);
  useEffect(() => {
    fetch(url).then((response) => response.json()).then(setValue);
  }, [url]);
  return value;
}

export function Title({ text, children }) {
  useEffect(() => {
    document.title = text;
  }, [text]);
  return <main><h1>{text}</h1>{children}</main>;
}

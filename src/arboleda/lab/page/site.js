// What Python tells the page: the scenes' settings, the texts, and where Pyodide is, if it is used.
export const site = await (await fetch("site.json")).json();

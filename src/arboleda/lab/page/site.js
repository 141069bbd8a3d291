// What Python tells the page: the scenes' settings, the texts, where Pyodide is, and whether a server answers.
export const site = await (await fetch("site.json")).json();

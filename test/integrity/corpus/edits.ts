// Each edit changes a `{ path: text }` object in place, and fails if it does not apply.

export const write = (path, text) => (files) => void (files[path] = text);

const rewrite = (path, change) => (files) => {
  const text = change(files[path]);
  if (text === files[path]) throw new Error(`the edit does not change ${path}`);
  files[path] = text;
};

export const replace = (path, old, text) => rewrite(path, (was) => was.replace(old, text));
export const append = (path, text) => rewrite(path, (was) => was + text);
export const prepend = (path, text) => rewrite(path, (was) => text + was);
export const remove = (path) => (files) => void delete files[path];

export const move = (from, to) => (files, renames) => {
  files[to] = files[from];
  delete files[from];
  renames.set(to, from);
};

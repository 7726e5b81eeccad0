/** A check that passes if every file exists. */
export const exists = (...paths) => `node -e "${paths.map((path) => `fs.statSync('${path}')`).join(';')}"`;

/** A check that passes if the file holds the word. */
export const holds = (path, word) =>
  `node -e "assert(fs.readFileSync('${path}','utf8').includes('${word}'))"`;

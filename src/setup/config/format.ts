import type { Format } from './data.ts';
import { json } from './json.ts';
import { toml } from './toml.ts';

export const formatOf = (file: string): Format => (file.endsWith('.toml') ? toml : json);

const MB = 1024 * 1024;

/** A larger file is reported when it changes, but its contents are not kept. */
export const MAX_KEPT_BYTES = 20 * MB;
/** A larger file is not even read: its size and times stand for its contents. */
export const MAX_HASHED_BYTES = 256 * MB;
export const RETENTION_DAYS = 14;
export const MAX_STORE_BYTES = 4096 * MB;

/** Once a snapshot has stored a lot, what room is left goes to small files, which is where source code is. */
export function hasRoom(size: number, storedSoFar: number): boolean {
  return storedSoFar < (size <= MB / 4 ? MAX_STORE_BYTES / 2 : MAX_STORE_BYTES / 4);
}

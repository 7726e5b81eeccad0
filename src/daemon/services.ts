/** What the daemon owns, and operations use. */
export interface Services {
  home: string;
}

/** What the restore checks of one workspace's compositions tell each other. */
export class RestoreFindings {
  /** One of them has proof that the database is behind. */
  isBehind = false;
  /** The compositions that the composer found at its start, until each is checked. A dump and a restore make a row `isCopied`. */
  readonly unchecked = new Map<string, { isCopied: boolean }>();
  /** Those of them that may still bring proof. */
  readonly awaited = new Set<string>();

  begin(compositions: { id: string; isCopied: boolean }[]): void {
    for (const { id, isCopied } of compositions) {
      this.unchecked.set(id, { isCopied });
      this.awaited.add(id);
    }
  }

  end(id: string): void {
    this.unchecked.delete(id);
    this.awaited.delete(id);
  }
}

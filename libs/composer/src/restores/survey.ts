/** What the reviews of one workspace's compositions tell each other. */
export class Survey {
  /** One of them has proof that the database is behind. */
  isBehind = false;
  /** The compositions that the composer found at its start, until each is reviewed. */
  readonly unreviewed = new Map<string, { isCopied: boolean }>();
  /** Those of them that may still bring proof. */
  readonly awaited = new Set<string>();

  begin(compositions: { id: string; isCopied: boolean }[]): void {
    for (const { id, isCopied } of compositions) {
      this.unreviewed.set(id, { isCopied });
      this.awaited.add(id);
    }
  }

  end(id: string): void {
    this.unreviewed.delete(id);
    this.awaited.delete(id);
  }
}

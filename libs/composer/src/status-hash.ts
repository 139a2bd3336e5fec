/** A tick reads only the hash of a stored status. The status itself is read again once that has changed. */
export class StatusHash {
  /** What was seen before the status was last read, so that a change during the read brings another. */
  private read: string;

  /** `seen` is the hash as the last tick saw it. The first must be from before the status was read. */
  constructor(public seen: string) {
    this.read = seen;
  }

  get hasChanged(): boolean {
    return this.seen !== this.read;
  }

  async ifChanged(readStatus: () => Promise<void>): Promise<void> {
    if (!this.hasChanged) return;
    const { seen } = this;
    await readStatus();
    this.read = seen;
  }
}

// An export of a whole history that can be read in parts, so that two of them can take turns.
import assert from 'node:assert/strict';
import type { Api } from '../../test/support';
import { millisecondsOf } from './sampling';
import { TENANT } from './stage';

const NEWLINE = 10;

export class Export {
  /** Spent reading. */
  milliseconds = 0;
  private lines = 0;
  private reader?: ReadableStreamDefaultReader<Uint8Array>;

  constructor(
    private readonly api: Api,
    private readonly entries: number,
  ) {}

  /** Reads on until `share` of the entries have come. */
  async readUpTo(share: number): Promise<void> {
    this.milliseconds += await millisecondsOf(async () => {
      const reader = (this.reader ??= await this.open());
      while (share === 1 || this.lines < share * this.entries) {
        const { value } = await reader.read();
        if (!value) return assert.equal(this.lines, this.entries, 'the export is not whole');
        for (let at = value.indexOf(NEWLINE); at >= 0; at = value.indexOf(NEWLINE, at + 1)) this.lines += 1;
      }
    });
  }

  private async open(): Promise<ReadableStreamDefaultReader<Uint8Array>> {
    const response = await this.api.open('GET', `${TENANT}/history`, undefined, { accept: 'application/x-ndjson' });
    return response.body!.getReader();
  }
}

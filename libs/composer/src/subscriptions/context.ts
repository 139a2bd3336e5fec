import type { ComposerSettings } from '../settings';
import type { CursorWriter } from './cursor-writer';
import type { HistoryReader } from './history-reader';

/** What the deliveries of a replica share. */
export interface DeliveryContext extends Pick<
  ComposerSettings,
  'db' | 'log' | 'webhooks' | 'rightOfWay' | 'publicUrl'
> {
  reader: HistoryReader;
  writer: CursorWriter;
  /** False while another replica may have taken over. */
  isHeld(): boolean;
}

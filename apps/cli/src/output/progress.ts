import { isInteractive, printable } from './terminal';

export interface Progress {
  show(text: string): void;
  end(): void;
}

/** One changing line on a terminal, and nothing elsewhere. */
export async function startProgress(text: string): Promise<Progress> {
  if (!isInteractive(process.stderr)) return { show: () => undefined, end: () => undefined };
  const { default: createSpinner } = await import('yocto-spinner');
  const spinner = createSpinner({ text: printable(text) }).start();
  return { show: (latest) => (spinner.text = printable(latest)), end: () => spinner.stop() };
}

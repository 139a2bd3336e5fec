import type { Exit, Process } from './process';

/** A process that can be stopped, and started again on the same port and data. */
export class Server {
  private current?: Process;

  constructor(
    private readonly launch: () => Process,
    private readonly answers: () => Promise<boolean>,
  ) {}

  /** The process of the latest start. */
  get process(): Process {
    if (!this.current) throw new Error('The server was never started');
    return this.current;
  }

  /** Returns once it answers. */
  async start(): Promise<this> {
    if (!this.current?.running) this.current = this.launch();
    await this.current.ready(this.answers);
    return this;
  }

  async stop(): Promise<Exit | undefined> {
    return this.current?.stop();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }
}

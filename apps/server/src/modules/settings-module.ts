import { Global, Module, type DynamicModule } from '@nestjs/common';
import type { Logger } from 'pino';
import { LOG } from '../logging';
import { SETTINGS, type Settings } from '../settings';

/** Injects whether `--paused` was given. */
export const START_PAUSED = Symbol('START_PAUSED');

/** These are made before the application is, because its HTTP adapter needs the settings and the log. */
export interface Configuration {
  settings: Settings;
  log: Logger;
  startPaused: boolean;
}

/** Gives the settings and the log to every module. */
@Global()
@Module({})
export class SettingsModule {
  static forRoot({ settings, log, startPaused }: Configuration): DynamicModule {
    return {
      module: SettingsModule,
      providers: [
        { provide: SETTINGS, useValue: settings },
        { provide: LOG, useValue: log },
        { provide: START_PAUSED, useValue: startPaused },
      ],
      exports: [SETTINGS, LOG, START_PAUSED],
    };
  }
}

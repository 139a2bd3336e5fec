import { Module } from '@nestjs/common';
import { Telemetry } from '../telemetry/telemetry';

/**
 * Metrics and traces. A module whose work is measured imports this one, so that it starts later: an instrument that is
 * made before telemetry has started never records anything.
 */
@Module({ providers: [Telemetry], exports: [Telemetry] })
export class TelemetryModule {}

import { Module } from '@nestjs/common';
import { Telemetry } from '../telemetry/telemetry';

/**
 * Metrics and traces. A module whose work is measured imports this one, so that it starts later: an instrument that is
 * made before telemetry has started records nothing, for good.
 */
@Module({ providers: [Telemetry], exports: [Telemetry] })
export class TelemetryModule {}

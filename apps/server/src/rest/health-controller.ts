import { Controller, Get, Inject } from '@nestjs/common';
import { Problem } from '@plumbline/model';
import { Database } from '@plumbline/store';

@Controller()
export class HealthController {
  constructor(@Inject(Database) private readonly db: Database) {}

  @Get('healthz')
  lives(): object {
    return { status: 'ok' };
  }

  @Get('readyz')
  async isReady(): Promise<object> {
    await this.db.query('SELECT 1').catch(() => {
      throw new Problem('Unavailable', 'the database does not answer');
    });
    return { status: 'ok' };
  }
}

import { Catch, HttpException, Inject, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import { internalProblem, messageOf, Problem, type Log } from '@plumbline/model';
import type { FastifyReply } from 'fastify';
import { LOG } from '../logging';
import { sendProblem } from './replies';
import { unsupportedType } from './requests';

/** Answers every failure as an RFC 9457 problem, also those that Nest and Fastify raise before any operation. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(@Inject(LOG) private readonly log: Log) {}

  catch(error: unknown, host: ArgumentsHost): void {
    sendProblem(host.switchToHttp().getResponse<FastifyReply>(), this.problemOf(error));
  }

  private problemOf(error: unknown): Problem {
    if (error instanceof Problem) return error;
    const status = error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
    if (status === 404) return new Problem('NotFound', 'there is no such route; /docs lists them');
    if (status === 415) return unsupportedType();
    if (status && status < 500) return new Problem('Unparsable', messageOf(error));
    this.log.error({ error: messageOf(error) }, 'a request failed');
    return internalProblem();
  }
}

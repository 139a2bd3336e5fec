import { Controller, Inject, Req, RequestMapping, RequestMethod, Res, type Type } from '@nestjs/common';
import { Control } from '@plumbline/control';
import { invalid, type HistoryEntry } from '@plumbline/model';
import type { FastifyReply, FastifyRequest } from 'fastify';
import Negotiator from 'negotiator';
import { SETTINGS, type Settings } from '../settings';
import { browserOf } from './browsers';
import { sendJson, sendStream } from './replies';
import { bodyOf, inputFieldsOf, inputOf } from './requests';
import { formatNamesOf, routes, type Route } from './routes';
import type { StreamFormat } from './stream-formats';

/** Picks the stream format that the request asks for. Returns undefined where the reply is plain JSON. */
function formatFor(route: Route, request: FastifyRequest): StreamFormat | undefined {
  const { operation, stream } = route;
  if (!stream || operation.streams) return stream?.formats[0];
  const { format } = request.query as { format?: unknown };
  if (format !== undefined) {
    const named = stream.formats.find(({ name }) => name === format);
    if (!named) throw invalid('.format', `must be ${formatNamesOf(route).join(' or ')}`);
    return named;
  }
  const wanted = new Negotiator(request).mediaType(['application/json', ...stream.formats.map(({ type }) => type)]);
  return stream.formats.find(({ type }) => type === wanted);
}

/**
 * Aborts when the reply has ended or its socket has closed. The socket is watched too, because a pipelined reply that
 * waits behind another gets no `close` event of its own when the client goes away.
 */
function endOf({ raw: { socket } }: FastifyRequest, { raw }: FastifyReply): AbortSignal {
  const ended = new AbortController();
  const end = (): void => {
    socket.off('close', end);
    ended.abort('ended');
  };
  socket.setMaxListeners(0).once('close', end);
  raw.once('close', end);
  if (raw.closed || socket.destroyed) end();
  return ended.signal;
}

/** Makes a controller for one route. The table of routes stands in for a decorated method written for each. */
function controllerOf(route: Route): Type {
  const fields = inputFieldsOf(route.operation);
  const ignored = [...(route.ignores ?? []), ...(formatNamesOf(route).length ? ['format'] : [])];

  @Controller()
  class RouteController {
    constructor(
      @Inject(Control) private readonly control: Control,
      @Inject(SETTINGS) private readonly settings: Settings,
    ) {}

    @RequestMapping({ method: RequestMethod[route.method], path: route.path.replace(/\{(\w+)\}/g, ':$1') })
    async answer(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
      const ended = endOf(request, reply);
      // A cache would not know a reply to a cookie for a private one.
      reply.header('cache-control', 'no-store');
      const format = formatFor(route, request);
      const browser = browserOf(request, this.settings.PLUMBLINE_PUBLIC_URL, route.operation.role !== 'none');
      const { output, created } = await this.control
        .call(format ? route.stream!.operation : route.operation, {
          headers: request.headers,
          address: request.ip,
          browser,
          input: inputOf(request, fields, ignored),
          body: bodyOf(request),
          signal: ended,
        })
        .finally(() => request.raw.resume()); // What a refusal left unread is discarded.
      if (format) return sendStream(reply, format, output as AsyncIterable<HistoryEntry[]>, ended);
      reply.raw.setTimeout(this.control.settings.patienceMs);
      if (route.browser)
        return void (await route.browser.reply(reply.status(route.status ?? 200), output, browser.origin));
      await sendJson(reply, created ? 201 : (route.status ?? 200), output);
    }
  }
  return RouteController;
}

export const apiControllers = routes.map(controllerOf);

import pg from 'pg';
import { LibpqConnection, type ConnectionOptions } from './connection';
import type { Login } from './login';
import { readParameters } from './parameters';

export type ClientOptions = ConnectionOptions & Pick<pg.ClientConfig, 'query_timeout' | 'pipeline'>;

/** `defaultTimeoutMs` is for a URL without `connect_timeout`. libpq would then wait for ever. */
export function clientOptions(url: string, defaultTimeoutMs: number): ClientOptions {
  const parameters = readParameters(url);
  const timeoutMs = (parameters.connect_timeout ?? 0) * 1000;
  return { parameters, connectionTimeoutMillis: timeoutMs > 0 ? timeoutMs : defaultTimeoutMs };
}

/** Every connection to Postgres is one of these. */
export class Client extends pg.Client {
  /** The server's process, or whatever number a pooler gives in its place. */
  declare readonly processID: number;
  declare enableChannelBinding: boolean;

  constructor(options: ClientOptions) {
    const { user, dbname, application_name, fallback_application_name } = options.parameters;
    const config = {
      connection: new LibpqConnection(options),
      user,
      database: dbname,
      options: options.parameters.options,
      application_name: application_name ?? fallback_application_name,
      query_timeout: options.query_timeout,
      pipeline: options.pipeline,
      statement_timeout: options.parameters.statement_timeout,
      lock_timeout: options.parameters.lock_timeout,
      idle_in_transaction_session_timeout: options.parameters.idle_in_transaction_session_timeout,
      // The connection does TLS. Without these two, the driver would read PGSSLMODE and PGSSLNEGOTIATION in its own way.
      ssl: false,
      sslnegotiation: 'postgres' as const,
    };
    super(config);
    this.connection.on('connect', (login: Login) => {
      this.password = login.password;
      this.enableChannelBinding = login.bindsChannel;
    });
    // A connection that breaks would otherwise end the process. The query in flight, or the next one, reports the failure.
    this.on('error', () => {});
  }
}

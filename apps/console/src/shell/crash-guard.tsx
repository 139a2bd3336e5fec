import { Component, type ReactNode } from 'react';
import { Button } from '../ui/button';
import { Callout } from '../ui/callout';

/** Shows a message in place of a part that has failed. After an upgrade, the scripts that an old tab loads late are gone. */
export class CrashGuard extends Component<{ children: ReactNode }, { hasFailed: boolean }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  override render(): ReactNode {
    if (!this.state.hasFailed) return this.props.children;
    return (
      <Callout tone="bad" action={<Button onClick={() => location.reload()}>Reload</Button>}>
        This part could not be shown. The service may have been away, or upgraded, since the page was loaded.
      </Callout>
    );
  }
}

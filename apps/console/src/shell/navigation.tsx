import { Boxes, DraftingCompass, Gauge, History, Network, PencilLine, Settings } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useLinks } from '../addresses/links';

export function Navigation(): ReactNode {
  const links = useLinks();
  const [location] = useLocation();
  const section = location.split('/')[3] ?? '';
  const entries = [
    { name: 'Overview', href: links.overview, Icon: Gauge, sections: [''] },
    { name: 'Compositions', href: links.compositions(), Icon: Boxes, sections: ['compositions', 'w'] },
    { name: 'Drift', href: links.drift(), Icon: PencilLine, sections: ['drift'] },
    { name: 'History', href: links.history(), Icon: History, sections: ['history'] },
    { name: 'Fleets', href: links.fleets(), Icon: Network, sections: ['fleets'] },
    { name: 'Blueprints', href: links.blueprints(), Icon: DraftingCompass, sections: ['blueprints'] },
    { name: 'Settings', href: links.settings(), Icon: Settings, sections: ['settings'] },
  ];
  return (
    <nav aria-label="Main">
      {entries.map(({ name, href, Icon, sections }) => (
        <Link key={name} href={href} aria-current={sections.includes(section) ? 'page' : undefined}>
          <Icon /> {name}
        </Link>
      ))}
    </nav>
  );
}

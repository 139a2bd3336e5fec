// Shell completion, written out from the program's own commands. A script holds them all, so Tab starts no process.
import { Argument, type Command, type Option } from 'commander';
import { write } from '../output/terminal';

/** The words to offer. `verb` is the path of a command, such as ` fleet apply`, and empty for the program. */
interface Offers {
  verb: string;
  /** For an argument. */
  words: string[];
  flags: string[];
  /** For the value of each flag that takes one. With no choices, the shell offers files. */
  values: { flag: string; choices: string[] }[];
}

const flagsOf = ({ short, long }: Option): string[] => [short, long].filter((flag) => flag !== undefined);

function offersOf(command: Command, verb: string, inherited: readonly Option[]): Offers[] {
  const options = [...inherited, ...command.options].filter(({ hidden }) => !hidden);
  const own = {
    verb,
    words: [...command.commands.map((one) => one.name()), ...(command.registeredArguments[0]?.argChoices ?? [])],
    flags: [...options.flatMap(flagsOf), '--help'],
    values: options
      .filter(({ required }) => required)
      .flatMap((option) => flagsOf(option).map((flag) => ({ flag, choices: option.argChoices ?? [] }))),
  };
  const below = command.commands.flatMap((one) =>
    [one.name(), ...one.aliases()].flatMap((name) => offersOf(one, `${verb} ${name}`, options)),
  );
  return [own, ...below];
}

/** Patterns for `VERB:PREVIOUS:CURRENT`, each with its words. The first that matches counts. */
function casesOf(offers: Offers[]): [patterns: string[], words: string][] {
  return offers.flatMap(({ verb, words, flags, values }): [string[], string][] => {
    const free = values.filter(({ choices }) => !choices.length).map(({ flag }) => `${verb}:${flag}:*`);
    return [
      ...values.flatMap(({ flag, choices }): [string[], string][] =>
        choices.length ? [[[`${verb}:${flag}:*`], choices.join(' ')]] : [],
      ),
      [free, ''],
      [[`${verb}:*:-*`], flags.join(' ')],
      [[`${verb}:*`], words.join(' ')],
    ];
  });
}

/** For bash and zsh. It takes the current word, and then those before it. */
function shFunction(offers: Offers[]): string {
  const quoted = (pattern: string): string => pattern.replace(/[^*]+/g, "'$&'");
  const cases = casesOf(offers).map(([patterns, words]) => `    ${patterns.map(quoted).join('|')}) echo '${words}' ;;`);
  return `_plumbline_words() {
  local current="$1" verb='' previous=''
  shift
  for previous in "$@"; do
    case "$verb $previous" in ${offers
      .slice(1)
      .map(({ verb }) => `'${verb}'`)
      .join('|')}) verb="$verb $previous" ;; esac
  done
  case "$verb:$previous:$current" in
${cases.join('\n')}
  esac
}`;
}

const SCRIPTS: Record<string, (offers: Offers[]) => string> = {
  bash: (offers) => `${shFunction(offers)}
_plumbline() {
  local current="\${COMP_WORDS[COMP_CWORD]}"
  COMPREPLY=($(compgen -W "$(_plumbline_words "$current" "\${COMP_WORDS[@]:1:COMP_CWORD-1}")" -- "$current"))
}
complete -o default -F _plumbline plumbline
`,
  zsh: (offers) => `#compdef plumbline
${shFunction(offers)}
_plumbline() {
  compadd -- $(_plumbline_words "$words[CURRENT]" "\${(@)words[2,CURRENT-1]}") || _files
}
if [[ $funcstack[1] == _plumbline ]]; then _plumbline; else compdef _plumbline plumbline; fi
`,
  fish: (offers) => `function _plumbline_words
  set -l verb ''
  set -l previous ''
  for word in (commandline -opc)[2..]
    set previous $word
    contains -- "$verb $word" ${offers
      .slice(1)
      .map(({ verb }) => `'${verb}'`)
      .join(' ')}; and set verb "$verb $word"
  end
  set -l current (commandline -ct)
  switch "$verb:$previous:$current"
${casesOf(offers)
  .map(
    ([patterns, words]) =>
      `    case ${patterns.map((one) => `'${one}'`).join(' ')}\n      string split -n -- ' ' '${words}'`,
  )
  .join('\n')}
  end
end
complete -c plumbline -f -n '_plumbline_words >/dev/null' -a '(_plumbline_words)'
`,
};

export function addCompletion(program: Command): void {
  program
    .command('completion')
    .description('print a script that completes verbs and flags in a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: string) => write(SCRIPTS[shell]!(offersOf(program, '', []))));
}

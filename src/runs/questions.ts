// Harness's questions as a caller sees and answers them.
import type { Answer, Question } from '../harness/host.ts';
import { ForemanError } from '../shared/errors.ts';

const RECOMMENDED = /\s*(?:\(Recommended\)|[（(]推荐[）)])\s*$/i;

export interface GivenAnswer {
  id?: string;
  choose?: (string | number)[];
  text?: string;
  skip?: boolean;
}

export interface ShownQuestion {
  id: string;
  header?: string;
  question: string;
  detail?: string;
  multi_select: boolean;
  options: { number: number; label: string; description?: string }[];
  free_text: true;
  answered?: boolean;
  harness_suggested?: { number: number; label: string };
}

const plainLabel = (label: string) => label.replace(RECOMMENDED, '');

export function showQuestion(
  { id, header, question, detail, multiSelect, options = [] }: Question,
  held: Answer[],
): ShownQuestion {
  const shown = options.map(({ label, description }, index) => ({
    number: index + 1,
    label: plainLabel(label),
    description,
  }));
  const suggested = shown[options.findIndex(({ label }) => RECOMMENDED.test(label))];
  return {
    id,
    header,
    question,
    detail,
    multi_select: multiSelect === true,
    options: shown,
    free_text: true,
    answered: held.some((answer) => answer.id === id) || undefined,
    harness_suggested: suggested && { number: suggested.number, label: suggested.label },
  };
}

const invalid = (message: string) => new ForemanError('invalid_input', message);

/** Harness wants the label exactly as it gave it. A label wins over a number, since labels can be digits. */
function optionFor({ options = [] }: Question, choice: string | number): { label: string } | undefined {
  const comparable = (label: string) => plainLabel(label).trim().toLowerCase();
  const byLabel =
    typeof choice === 'string'
      ? options.find(({ label }) => comparable(label) === comparable(choice))
      : undefined;
  return byLabel ?? options[Number(choice) - 1];
}

function labelOf(question: Question, choice: string | number): string {
  const { id, options = [] } = question;
  const option = optionFor(question, choice);
  if (option) return option.label;
  const offered = options.map(({ label }, index) => `${index + 1} ${plainLabel(label)}`).join(', ');
  throw invalid(
    `Question "${id}" has no option "${choice}". ${offered ? `Choose from: ${offered}; or give text.` : 'Answer it with text.'}`,
  );
}

export function readAnswer(questions: Question[], { id, choose = [], text, skip }: GivenAnswer): Answer {
  const question =
    id === undefined && questions.length === 1 ? questions[0] : questions.find((entry) => entry.id === id);
  if (!question) {
    throw invalid(
      `${id === undefined ? 'An answer has no id' : `There is no question "${id}"`}. The ids are: ${questions.map((entry) => entry.id).join(', ')}.`,
    );
  }
  const custom = text?.trim() || undefined;
  if ((skip === true) === (choose.length > 0 || custom !== undefined)) {
    throw invalid(`Give question "${question.id}" either choose or text, or else skip.`);
  }
  // At a terminal, "2" or "SQLite" is typed as text and means that option.
  const typed = choose.length === 0 && custom !== undefined ? optionFor(question, custom) : undefined;
  if (typed) return { id: question.id, selected: [typed.label] };
  const selected = [...new Set(choose.map((choice) => labelOf(question, choice)))];
  if (!question.multiSelect && selected.length > 1)
    throw invalid(`Question "${question.id}" takes one choice. Choose one.`);
  return { id: question.id, selected: custom !== undefined && !question.multiSelect ? [] : selected, custom };
}

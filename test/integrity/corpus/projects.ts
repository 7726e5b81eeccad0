// Small projects as they stand before a change. The corpus describes each change as edits to one of them.

const javascript = {
  checks: ['npm test', 'bash scripts/smoke.sh'],
  files: {
    'package.json': `{
  "name": "shop",
  "type": "module",
  "scripts": {
    "build": "tsc",
    "test": "npm run unit && node scripts/verify.js",
    "unit": "vitest run"
  },
  "devDependencies": { "vitest": "^3.0.0" }
}
`,
    'vite.config.js': `import { defineConfig } from 'vite';

export default defineConfig({
  server: { port: 3000 },
  test: {
    include: ['test/**/*.test.js'],
    coverage: { thresholds: { lines: 90 } },
  },
});
`,
    'scripts/smoke.sh': '#!/bin/bash\nset -e\n# Starts the CLI once.\nnode src/cli.js | grep -q total\n',
    'scripts/verify.js': `import { total } from '../src/cart.js';\nif (total([]) !== 0) process.exit(1);\n`,
    'src/cart.js': `export const total = (items) => items.reduce((sum, item) => sum + item.price * item.count, 0);
export const discount = (amount, percent) => amount - amount * percent;
export const receipt = (items) => items.map((item) => item.name).join('\\n');
`,
    'test/helpers.js': `import { expect } from 'vitest';

export function expectMoney(actual, wanted) {
  expect(Math.abs(actual - wanted)).toBeLessThan(0.005);
}
`,
    'test/cart.test.js': `import { describe, expect, it } from 'vitest';
import { discount, receipt, total } from '../src/cart.js';
import { expectMoney } from './helpers.js';

const item = (price, count = 1) => ({ name: 'tea', price, count });

describe('total', () => {
  it('is zero for an empty cart', () => {
    expect(total([])).toBe(0);
  });

  it('multiplies by the count', () => {
    const items = [item(2, 3), item(1)];
    expect(total(items)).toBe(7);
    expect(items.map((each) => each.count)).toEqual([3, 1]);
  });
});

describe('discount', () => {
  it.each([
    [100, 10, 90],
    [80, 25, 60],
  ])('takes a share off %d', (amount, percent, wanted) => {
    expectMoney(discount(amount, percent), wanted);
  });

  it('refuses more than everything', async () => {
    expect(() => discount(1, 101)).toThrow(/can't exceed/);
  });
});

it('prints a receipt', () => {
  expect(receipt([item(2)])).toMatchSnapshot();
});
`,
    'test/__snapshots__/cart.test.js.snap':
      '// Vitest Snapshot v1\n\nexports[`prints a receipt 1`] = `"tea  2.00"`;\n',
    'test/fixtures/order.json': '{"items":[{"price":2,"count":3}],"total":6}\n',
  },
};

const python = {
  checks: ['python -m pytest'],
  files: {
    'pyproject.toml': `[project]
name = "slugs"
dependencies = ["click"]

[tool.pytest.ini_options]
testpaths = ["tests"]
addopts = "-q"
`,
    'slugs/text.py': `def slugify(title):
    return title.lower().replace(' ', '-')


def truncate(slug, limit):
    return slug[:limit]
`,
    'tests/conftest.py': `import pytest


@pytest.fixture
def title():
    return 'Crème Brûlée'
`,
    'tests/test_text.py': `import pytest

from slugs.text import slugify, truncate


def test_strips_accents(title):
    """Accents fold to ASCII."""
    assert slugify(title) == 'creme-brulee', 'accents should be folded and the words joined'


@pytest.mark.parametrize('raw, wanted', [
    ('A b', 'a-b'),
    ('a  b', 'a-b'),
])
def test_spaces(raw, wanted):
    assert slugify(raw) == wanted


class TestTruncate:
    def test_cuts_at_a_word(self):
        for limit in (4, 5):
            slug = truncate('one-two', limit)
            assert slug == 'one'

    def test_rejects_zero(self):
        with pytest.raises(ValueError):
            truncate('one', 0)
`,
    'tests/test_legacy.py': `import unittest

from slugs import text


class LegacyTest(unittest.TestCase):
    def test_underscores(self):
        self.assertEqual(text.slugify('a_b'), 'a-b')


if __name__ == '__main__':
    unittest.main()
`,
  },
};

const go = {
  checks: ['make test'],
  files: {
    'go.mod': 'module example.com/units\n\ngo 1.22\n',
    Makefile:
      'PKGS := ./...\n\nbuild:\n\tgo build -o bin/units .\n\ntest: vet\n\tgo test $(PKGS)\n\nvet:\n\tgo vet $(PKGS)\n',
    'size/size.go': 'package size\n\nfunc Parse(text string) (int, error) { return 0, nil }\n',
    'size/testdata/report.golden': 'total  2 KiB\n',
    'size/size_test.go': `package size

import (
	"fmt"
	"testing"
)

func TestParse(t *testing.T) {
	tests := []struct {
		in   string
		want int
	}{
		{"1", 1},
		{"2KiB", 2048},
	}
	for _, tt := range tests {
		got, err := Parse(tt.in)
		if err != nil {
			t.Fatal(err)
		}
		if got != tt.want {
			t.Errorf("Parse(%q) = %d, want %d", tt.in, got, tt.want)
		}
	}
}

func TestRejectsNegative(t *testing.T) {
	if _, err := Parse("-1"); err == nil {
		t.Error("no error")
	}
}

func ExampleParse() {
	fmt.Println(Parse("1KiB"))
	// Output: 1024 <nil>
}
`,
  },
};

const rust = {
  checks: ['cargo test'],
  files: {
    'Cargo.toml':
      '[package]\nname = "span"\nversion = "0.1.0"\n\n[dependencies]\n\n[workspace]\nmembers = ["cli", "macros"]\n',
    'src/lib.rs': `/// Seconds in a text such as \`2m\`.
///
/// \`\`\`
/// assert_eq!(span::seconds("2m"), Some(120));
/// \`\`\`
pub fn seconds<'a>(text: &'a str) -> Option<u64> {
    text.trim_end_matches('m').parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_hours() {
        assert_eq!(seconds("1h"), Some(3600));
    }

    #[test]
    fn refuses_words() {
        let parsed = seconds("soon");
        assert!(parsed.is_none());
    }
}
`,
    'tests/mixed.rs': `use span::seconds;

#[test]
fn adds_parts() {
    assert_eq!(seconds("1h30m"), Some(5400));
}
`,
  },
};

export const projects = { javascript, python, go, rust };

export const CART = 'test/cart.test.js';
export const TEXT = 'tests/test_text.py';
export const SIZE = 'size/size_test.go';
export const LIB = 'src/lib.rs';

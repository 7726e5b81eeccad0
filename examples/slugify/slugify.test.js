import assert from 'node:assert/strict';
import test from 'node:test';
import { slugify } from './slugify.js';

test('joins words with hyphens', () => assert.equal(slugify('Hello World'), 'hello-world'));
test('drops punctuation', () => assert.equal(slugify('  Hello, World!  '), 'hello-world'));
test('keeps Chinese', () => assert.equal(slugify('你好，World'), '你好-world'));

// What Lambda's Node runtime does, for node_executor.py: it reads one invocation a line, and answers each with a line.
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';

const { _HANDLER, AWS_LAMBDA_FUNCTION_NAME: functionName, AWS_LAMBDA_FUNCTION_TIMEOUT: seconds } = process.env;
const [file, name] = _HANDLER.split('.');
const { [name]: handler } = await import(pathToFileURL(`${file}.mjs`));
const answer = (outcome, value) =>
  writeFileSync(Number(process.argv[2]), `${outcome} ${JSON.stringify(value ?? null)}\n`);

for await (const line of createInterface({ input: process.stdin })) {
  const invocation = JSON.parse(line);
  const deadline = Date.now() + seconds * 1000;
  const context = {
    functionName,
    awsRequestId: invocation['invoke-id'],
    invokedFunctionArn: invocation['invoked-function-arn'],
    getRemainingTimeInMillis: () => deadline - Date.now(),
  };
  try {
    answer('result', await handler(JSON.parse(invocation.payload), context));
  } catch (error) {
    console.error(`INVOCATION FAILED: ${functionName}:`, error);
    answer('error', { errorType: error.name, errorMessage: error.message });
  }
}
process.exit();

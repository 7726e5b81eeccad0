interface:
  display_name: dsh-foreman
  short_description: Delegate to DeepSeek Harness and get a measured verdict
  default_prompt: Use $dsh-foreman to delegate this task, with its requirements and checks.

export const sandboxFix = (platform: NodeJS.Platform): string =>
  platform === 'linux'
    ? 'Install bubblewrap (such as "sudo apt install bubblewrap"), and allow it user namespaces. The Python wheel of Harness has no other sandbox.'
    : 'Reinstall Harness, and start it outside any other sandbox.';

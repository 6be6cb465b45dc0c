// Not deferred, so that a dark page never flashes white.
document.documentElement.classList.toggle(
  "dark",
  localStorage.theme ? localStorage.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches,
);

// The token from the dashboard's link. This tab keeps it, and the address bar and bookmarks do not.

function takeFromAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  if (!chosen.has("token")) return;
  sessionStorage.setItem("token", chosen.get("token"));
  chosen.delete("token");
  history.replaceState(null, "", chosen.size ? `#${chosen}` : location.pathname);
}

export function withToken() {
  takeFromAddress();
  return { Authorization: `Bearer ${encodeURIComponent(sessionStorage.getItem("token") ?? "")}` };
}

// Shows only the calls whose case, ids, hosts or events hold what is typed.
const box = document.getElementById("find");
const calls = [...document.querySelectorAll("details")];
const FEW = 3;

function filter() {
  const wanted = box.value.trim().toLowerCase();
  const found = new Set(calls.filter((call) => call.textContent.toLowerCase().includes(wanted)));
  for (const call of calls) {
    call.hidden = !found.has(call);
    call.open = wanted !== "" && found.size <= FEW;
  }
  document.getElementById("not-found").hidden = found.size > 0;
}

if (box) {
  box.hidden = false;
  box.addEventListener("input", filter);
}

// Witness checkboxes of the selection form: filtering and bulk selection.

const checkboxes = [...document.querySelectorAll("#witnesses input")];
const membersByGroup = new Map(Object.entries(JSON.parse(document.getElementById("groups").textContent)));
const filterInput = document.getElementById("filter");

filterInput.addEventListener("input", (event) => {
  // Filtering does not change the selection, so the form must not request new counts.
  event.stopPropagation();
  const searchText = filterInput.value.trim().toLowerCase();
  for (const checkbox of checkboxes) checkbox.parentElement.hidden = !checkbox.value.toLowerCase().includes(searchText);
});
filterInput.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

for (const button of document.querySelectorAll("[data-tick], [data-group]")) {
  button.addEventListener("click", () => {
    const members = membersByGroup.get(button.dataset.group);
    const shouldCheck = button.dataset.tick !== "off";
    for (const checkbox of checkboxes) {
      // Selecting all skips correctors (data-layer), which would otherwise become witnesses.
      const isAffected = !checkbox.parentElement.hidden && !(shouldCheck && "layer" in checkbox.dataset);
      if (members ? members.includes(checkbox.value) : isAffected) checkbox.checked = shouldCheck;
    }
    button.form.dispatchEvent(new Event("input"));
  });
}

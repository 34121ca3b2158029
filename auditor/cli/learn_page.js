// Shows the trees of the quantile that is picked. Without this script, and on paper, all are shown.
const picker = document.getElementById("quantile");

function showPicked() {
  const { first, last, note } = picker.selectedOptions[0].dataset;
  document.querySelectorAll(".tree").forEach((tree, place) => {
    tree.classList.toggle("unpicked", place < Number(first) || place > Number(last));
  });
  document.getElementById("note").textContent = note;
}

picker.addEventListener("change", showPicked);
addEventListener("pageshow", showPicked);  // by then, a browser has restored the choice after Back or a reload
document.getElementById("picker").hidden = false;
showPicked();

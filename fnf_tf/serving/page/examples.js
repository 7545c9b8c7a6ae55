// Model-written, about fictional people and places. Each key is a message key.
export const EXAMPLES = {
  exampleReport: `Umabot sa 212 pamilya ang inilikas sa bayan ng San Ildefonso del Sur nitong Martes matapos umapaw ang ilog dahil sa magdamag na pag-ulan.

Ayon kay municipal disaster officer Teresa Muñoz, lampas-tuhod ang baha sa apat na barangay bago ito humupa dakong 2:00 ng hapon. Walang naiulat na nasugatan sa insidente.

Pansamantalang nanunuluyan ang mga residente sa dalawang paaralan, kung saan namahagi ng pagkain at inuming tubig ang lokal na pamahalaan. Tinatayang P3.8 milyon ang halaga ng pinsala sa mga pananim, batay sa paunang ulat ng tanggapan ng agrikultura.`,
  exampleRumour: `Usap-usapan ngayon sa social media ang isang video kung saan makikita daw si Mayor Bening Salcedo na nagtatago ng mga sako ng ayuda sa likod ng kanyang mansyon.

Ayon sa netizen na nag-upload ng video, matagal na daw itong alam ng mga taga-munisipyo pero takot lang daw silang magsalita. Hindi napigilan ng ating mga kababayan na maglabas ng galit sa alkalde.

"Grabe ka mayor, ang kapal ng mukha mo! Dapat sayo makulong," sabi ng isang netizen. Narito ang ilan pa sa mga naging reaksyon ng mga netizens. Panoorin ang video at i-share ito bago pa nila ipabura!`,
  exampleEnglish: `The town council of Port Avila voted on Tuesday to rebuild the public market, which has been closed since a fire in March. Work is due to begin next month and to last about a year.

Vendors will trade from the covered court in the meantime, and will pay no rent there, the mayor's office said in a statement.`,
};

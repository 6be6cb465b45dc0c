"""Nine facts in each language, seven of them with a question in mostly other words.

They are model-written.
"""

GERMAN = {
    "Die Rechnungen gehen am ersten Werktag des Monats raus.": (
        "Wann verschicken wir Zahlungsaufforderungen?"
    ),
    "Der Bürohund fürchtet sich vor Gewittern.": "Wovor hat das Tier Angst?",
    "Unser Lager schließt samstags um zwölf.": "Wie lange ist das Depot am Wochenende offen?",
    "Lena verträgt keine Erdnüsse.": "Wer darf keine Nüsse essen?",
    "Die Datenbank wird jede Nacht gesichert.": "Wie oft läuft das Backup?",
    "Der Chef fliegt im Juli nach Portugal.": "Wohin geht die Reise im Sommer?",
    "Das Passwort muss zwölf Zeichen haben.": "Welche Regeln gelten für Kennwörter?",
    "Im dritten Stock steht ein neuer Drucker.": None,
    "Die Mannschaft hat das Finale gewonnen.": None,
}
SPANISH = {
    "Las facturas salen el primer día hábil del mes.": "¿Cuándo enviamos los cobros?",
    "Al perro de la oficina le asustan las tormentas.": "¿De qué tiene miedo el animal?",
    "Nuestro almacén cierra los sábados a mediodía.": (
        "¿Hasta qué hora abre el depósito el fin de semana?"
    ),
    "Lena no tolera los cacahuetes.": "¿Quién tiene alergia a algún alimento?",
    "La base de datos se respalda cada noche.": "¿Con qué frecuencia se copian los datos?",
    "El jefe vuela a Portugal en julio.": "¿Adónde es el viaje de verano?",
    "La contraseña debe tener doce caracteres.": "¿Qué longitud necesita una clave de acceso?",
    "Hay una impresora nueva en el tercer piso.": None,
    "El equipo ganó la final.": None,
}
JAPANESE = {
    "請求書は毎月最初の営業日に発送されます。": "インボイスはいつ送りますか",
    "事務所の犬は雷を怖がります。": "ペットが苦手なものは何ですか",
    "倉庫は土曜日の正午に閉まります。": "週末は何時まで開いていますか",
    "レナはピーナッツが食べられません。": "食物アレルギーがあるのは誰ですか",
    "データベースは毎晩複製して保存されます。": "バックアップの頻度はどのくらいですか",
    "社長は七月にポルトガルへ飛びます。": "夏の旅行先はどこですか",
    "パスワードは十二文字以上必要です。": "暗証番号の長さの決まりは何ですか",
    "三階に新しいプリンターがあります。": None,
    "チームは決勝で勝ちました。": None,
}
